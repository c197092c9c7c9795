//! Does with interrupts and the other cores what its boot argument names.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::vec::Vec;
use alloc::{format, vec};
use core::hint::{black_box, spin_loop};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::SeqCst;
use core::time::Duration;
use core::{fmt, ptr};

use embedded_io::{Read, ReadReady};
use landingpad::alert::{self, Alert};
use landingpad::console::{Console, Input};
use landingpad::exception::{catch, throw};
use landingpad::time::Instant;
use landingpad::{env, irq, platform, print, println, process, smp, time, timer};

/// How far the cores have come, together.
static STEPS: AtomicUsize = AtomicUsize::new(0);

fn step() {
    STEPS.fetch_add(1, SeqCst);
}

fn wait_for(steps: usize) {
    while STEPS.load(SeqCst) < steps {
        spin_loop();
    }
}

#[landingpad::main]
fn main() {
    let (how, argument) = env::bootargs()
        .split_once('=')
        .unwrap_or((env::bootargs(), ""));
    match how {
        "start" => start(),
        "lines" => on_all(lines),
        "fault-everywhere" => on_all(|| {
            step();
            wait_for(smp::count());
            culprit();
        }),
        "fault-beside-a-stuck-console" => {
            smp::spawn(1, || (wait_for(1), culprit())).unwrap();
            println!("held {}", Stuck);
        }
        "fault-in-handler" => {
            timer::after(Duration::ZERO, culprit).unwrap().keep();
            alert::wait_until(|| false);
        }
        "escape" => interrupted(),
        "sweep" => sweep(),
        "overflow" => _ = smp::spawn(2, || recurse(0)).unwrap().join(),
        "abort" => _ = smp::spawn(3, process::abort).unwrap().join(),
        "exit" => _ = smp::spawn(1, || process::exit(42)).unwrap().join(),
        "leave-running" => leave_running(),
        "input" => smp::spawn(1, input).unwrap().join().unwrap(),
        "hold-heap" => hold_heap(argument.parse().unwrap()),
        _ => panic!("no such case"),
    }
    println!("main returns");
}

fn on_all(body: fn()) {
    let spawn = |core| smp::spawn(core, body).unwrap();
    let jobs: Vec<_> = (1..smp::count()).map(spawn).collect();
    body();
    jobs.into_iter().for_each(|job| job.join().unwrap());
}

fn start() {
    for core in 1..smp::count() {
        match smp::spawn(core, smp::current) {
            Ok(job) => println!("core {} runs", job.join().unwrap()),
            Err(error) => println!("{error}"),
        }
    }
}

/// Prints lines of nothing but the core's number: whole, in pieces, and from a handler.
fn lines() {
    let core = smp::current();
    let line = format!("{core}").repeat(40);
    step();
    wait_for(smp::count());
    let _timer = timer::every(Duration::from_millis(1), move || println!("{core}")).unwrap();
    for _ in 0..50 {
        println!("{line}");
        (0..40).for_each(|_| print!("{core}"));
        println!();
    }
    // This line is never ended.
    print!("{core}");
}

#[inline(never)]
fn interrupted() {
    let tick = || panic!("tick {}", black_box(1));
    let timer = timer::every(Duration::from_millis(1), tick).unwrap();
    alert::wait_until(|| !timer.is_active());
}

/// Interrupts a throw at each of its last instructions in turn. Each must take one tick.
fn sweep() {
    const TICK: Duration = Duration::from_nanos(16);
    #[inline(never)]
    fn throw_with_interrupt(delay: Duration) -> Duration {
        let start = Instant::now();
        let soil_the_stack = || _ = black_box([0xee_u8; 8192]);
        let _timer = timer::after(delay, soil_the_stack).unwrap();
        assert_eq!(catch::<u32, ()>(|| throw(7_u32)), Err(7));
        start.elapsed()
    }
    let [_, _, whole] = [Duration::MAX; 3].map(throw_with_interrupt);
    for ticks in 0..1000 {
        throw_with_interrupt(whole.saturating_sub(ticks * TICK));
    }
}

#[unsafe(no_mangle)]
#[inline(never)]
fn culprit() {
    // SAFETY: None is claimed. The fault ends the run.
    unsafe { black_box(ptr::null::<u64>()).read_volatile() };
}

#[expect(unconditional_recursion, reason = "it is meant to overflow")]
fn recurse(depth: u64) -> u64 {
    recurse(black_box([depth + 1; 64])[0]) + black_box(depth)
}

/// Never finishes being printed, so the console stays locked and interrupts stay masked.
struct Stuck;

impl fmt::Display for Stuck {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        step();
        wait_for(usize::MAX);
        Ok(())
    }
}

/// Leaves one core printing, one deaf to interrupts and one with a timer.
fn leave_running() {
    let chatter = || loop {
        println!("still here");
        step();
        alert::sleep(Duration::from_millis(1));
    };
    smp::spawn::<()>(1, chatter).unwrap();
    smp::spawn(2, || irq::masked(|| wait_for(usize::MAX))).unwrap();
    let tick = || {
        timer::every(Duration::from_millis(1), || ())
            .unwrap()
            .keep()
    };
    smp::spawn(3, tick).unwrap().join().unwrap();
    wait_for(1);
}

/// Is alerted out of one read, prints while a byte waits, and repeats all up to a full stop.
fn input() {
    let mut input = Input::new().unwrap();
    let _deadline = timer::after(Duration::from_millis(5), || alert::send(1)).unwrap();
    let outcome = catch::<Alert, _>(|| input.read(&mut [0]));
    let mut text = vec![0];
    irq::masked(|| {
        println!("with no input: {outcome:?}");
        while Console.read_ready() != Ok(true) {}
        println!("printing");
        println!("still in the UART: {:?}", Console.read_ready());
    });
    input.read_exact(&mut text).unwrap();
    // Lets the buffer fill.
    alert::sleep(Duration::from_millis(500));
    while !text.ends_with(b".") {
        let mut piece = [0; 100];
        let Ok(count) = input.read(&mut piece);
        text.extend(&piece[..count]);
    }
    println!("{}", str::from_utf8(&text).unwrap());
}

/// Holds the heap's lock, which is at `offset` in the image, while the other cores throw.
fn hold_heap(offset: u64) {
    let address = (platform::image().base + offset) as usize;
    // SAFETY: The test has looked the word up, and it is only used as the lock that it is.
    let lock = unsafe { AtomicUsize::from_ptr(ptr::with_exposed_provenance_mut(address)) };
    let others = smp::count() - 1;
    let throws = |count| {
        for round in 0..count {
            let thrown = catch::<[u64; 40], ()>(|| throw([round; 40]));
            assert_eq!(thrown, Err([round; 40]));
        }
    };
    let work = move || {
        throws(1);
        step();
        wait_for(others + 1);
        throws(100);
        step();
        // This does need the lock, and so shows that it is the right one.
        black_box(vec![0_u8; 4096]);
        step();
    };
    let spawn = |core| smp::spawn(core, work).unwrap();
    let jobs: Vec<_> = (1..=others).map(spawn).collect();
    wait_for(others);
    lock.compare_exchange(0, 1, SeqCst, SeqCst).unwrap();
    step();
    wait_for(2 * others + 1);
    time::delay(Duration::from_millis(100));
    let allocated = STEPS.load(SeqCst) - (2 * others + 1);
    lock.store(0, SeqCst);
    println!("under the lock, {others} cores threw and {allocated} allocated");
    jobs.into_iter().for_each(|job| job.join().unwrap());
}
