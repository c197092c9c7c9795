use std::backtrace::Backtrace;
use std::env;
use std::time::UNIX_EPOCH;

#[inline(never)]
fn trace() -> Backtrace {
    std::hint::black_box(Backtrace::force_capture())
}

fn main() {
    let arguments: Vec<_> = env::args().skip(1).collect();
    println!("no harness, and the arguments {arguments:?}");
    if arguments == ["surroundings"] {
        env::vars().for_each(|(name, value)| println!("{name}={value}"));
        println!("{:?}{:?}{:?}", trace(), trace(), Backtrace::disabled());
        eprint!("\nthe date is {}", UNIX_EPOCH.elapsed().unwrap().as_secs());
    }
}
