// The unwinder's own interface: backtraces, forced unwinding, and a personality routine of our own.

#include <cxxabi.h>
#include <unwind.h>

#include <csetjmp>
#include <cstdio>

struct Loud {
    const char *name;
    ~Loud() { std::printf("destroyed %s\n", name); }
};

// Calls `body` with 42 in x19. Its personality routine may make it return by way of `guarded_pad`.
extern "C" long guarded(void (*body)());
extern "C" const char guarded_pad[], guarded_data[];
asm(R"(
    .pushsection .text
    .globl guarded, guarded_pad, guarded_data
    .type guarded, %function
guarded:
    .cfi_startproc
    .cfi_personality 0x1b, our_personality
    .cfi_lsda 0x1b, guarded_data
    stp x19, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x19, -16
    .cfi_offset x30, -8
    mov x19, #42
    blr x0
    mov x0, #0
guarded_pad:
    ldp x19, x30, [sp], #16
    ret
    .cfi_endproc
    .section .rodata
guarded_data:
    .asciz "our data"
    .popsection
)");

constexpr _Unwind_Exception_Class OURS = 0x4f555253;

extern "C" _Unwind_Reason_Code our_personality(int version, _Unwind_Action actions,
                                               _Unwind_Exception_Class kind,
                                               _Unwind_Exception *exception, _Unwind_Context *context) {
    int interrupted = -1;
    auto start = _Unwind_GetRegionStart(context);
    auto offset = _Unwind_GetIPInfo(context, &interrupted) - start;
    std::printf("personality %d: actions %d, in guarded %d at +%lu, interrupted %d, x19 %lu, %s\n", version,
                actions, start == _Unwind_Ptr(guarded), offset, interrupted, _Unwind_GetGR(context, 19),
                static_cast<char *>(_Unwind_GetLanguageSpecificData(context)));
    if (kind != OURS || actions & _UA_FORCE_UNWIND) return _URC_CONTINUE_UNWIND;
    if (actions & _UA_SEARCH_PHASE) return _URC_HANDLER_FOUND;
    _Unwind_DeleteException(exception);
    _Unwind_SetGR(context, 0, 7);
    _Unwind_SetIP(context, _Unwind_Ptr(guarded_pad));
    return _URC_INSTALL_CONTEXT;
}

_Unwind_Exception *ours() {
    static _Unwind_Exception exception;
    exception = {};
    exception.exception_class = OURS;
    exception.exception_cleanup = [](_Unwind_Reason_Code why, _Unwind_Exception *) {
        std::printf("deleted, for reason %d\n", why);
    };
    return &exception;
}

[[gnu::noinline]] void raise_ours() {
    Loud local{"the raiser"};
    // Why it returns is not compared: GCC 12's libgcc gives an address in place of the reason.
    _Unwind_RaiseException(ours());
    std::puts("nobody catches");
}

int main();
[[gnu::noinline]] void walk() {
    static _Unwind_Word last;
    auto show = [](_Unwind_Context *context, void *) {
        auto start = _Unwind_GetRegionStart(context);
        auto *enclosing = _Unwind_FindEnclosingFunction(reinterpret_cast<void *>(_Unwind_GetIP(context)));
        const char *name = start == _Unwind_Ptr(walk) ? "walk" : start == _Unwind_Ptr(guarded) ? "guarded" : "main";
        std::printf("in %s: %d, further up %d\n", name, _Unwind_Ptr(enclosing) == start, _Unwind_GetCFA(context) > last);
        last = _Unwind_GetCFA(context);
        return *name == 'm' ? _URC_NORMAL_STOP : _URC_NO_REASON;
    };
    std::printf("the walk was stopped: %d\n", _Unwind_Backtrace(show, nullptr));
}

std::jmp_buf target;
_Unwind_Word target_frame;

[[gnu::noinline]] void force() {
    Loud local{"the forcer"};
    auto stop = [](int, _Unwind_Action actions, _Unwind_Exception_Class, _Unwind_Exception *exception,
                   _Unwind_Context *context, void *argument) {
        if (_Unwind_GetCFA(context) < target_frame) return _URC_NO_REASON;
        std::printf("stopping: actions %d, %s\n", actions, static_cast<char *>(argument));
        _Unwind_DeleteException(exception);
        std::longjmp(target, 1);
    };
    _Unwind_ForcedUnwind(ours(), stop, const_cast<char *>("the argument"));
}

[[gnu::noinline]] void force_through_a_handler() {
    target_frame = _Unwind_Word(__builtin_dwarf_cfa());
    Loud local{"the handler's local"};
    try {
        guarded(force);
    } catch (abi::__forced_unwind &) {
        std::puts("passing the forced unwind on");
        throw;
    }
}

int main() {
    guarded(walk);
    raise_ours();
    std::printf("the pad got %ld\n", guarded(raise_ours));
    try {
        guarded([] { throw 3; });
    } catch (int number) {
        std::printf("caught %d\n", number);
    }
    if (!setjmp(target)) force_through_a_handler();
    std::puts("back");
}
