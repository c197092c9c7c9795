//! The sources of entropy that need no driver of the program's: the cores, the firmware, and a Pi 5's
//! generator.

use landingpad_platform::{Power, bcm2712, rng200};

use super::power;
use crate::arch::random;
use crate::base::mask::Masked;
use crate::base::sync::Mutex;
use crate::base::{platform, time};
use crate::memory::device;

const PSCI_VERSION: u32 = 0x8400_0000;
const PSCI_FEATURES: u32 = 0x8400_000a;
const SMCCC_VERSION: u32 = 0x8000_0000;
const TRNG_VERSION: u32 = 0x8400_0050;
const TRNG_RND64: u32 = 0xc400_0053;

/// How long a source that has run dry gets to come up with a word.
const PATIENCE_MS: u32 = 10;
/// The same for a generator that may have to warm up.
const WARM_UP_MS: u32 = 1000;

/// Fills `seed` from the calling core, and returns whether it could.
pub fn from_core(seed: &mut [u8; 32]) -> bool {
    random::is_present() && fill(seed, &random::word)
}

/// Fills `seed` through the firmware's TRNG interface (Arm DEN 0098), and returns whether it could.
pub fn from_firmware(seed: &mut [u8; 32]) -> bool {
    let Some(Power::Psci(conduit)) = platform::get().power else {
        return false;
    };
    // SAFETY: None of these functions touches memory.
    let call = |function, argument| unsafe {
        power::firmware(conduit, platform::entry_level(), function, [argument, 0, 0])
    };
    let reaches = |function, argument, least: i32| {
        call(function, argument).is_some_and(|results| results[0] as i32 >= least)
    };
    // Old firmware may hang on a call that it does not know, so each answer vouches for the next.
    reaches(PSCI_VERSION, 0, 0x1_0000)
        && reaches(PSCI_FEATURES, SMCCC_VERSION.into(), 0)
        && reaches(SMCCC_VERSION, 0, 0x1_0001)
        && reaches(TRNG_VERSION, 0, 0x1_0000)
        && fill(seed, &|| {
            // The lowest 64 bits come in the last register.
            let [status, _, _, word] = call(TRNG_RND64, 64)?;
            (status as i32 == 0).then_some(word)
        })
}

/// Fills `seed` from a Pi 5's RNG200, and returns whether it could.
pub fn from_board(seed: &mut [u8; 32]) -> bool {
    // SAFETY: The generator touches no memory, and the Pi's own driver takes turns with this one.
    let map = |range| unsafe { device::map_range(range, device::Memory::Device) }.ok();
    let Some(generator) = bcm2712::generator(platform::tree()).and_then(map) else {
        return false;
    };
    seed.as_chunks_mut().0.iter_mut().all(|bytes| {
        let (mut attempt, mut word) = (rng200::Attempt::default(), Ok(None));
        time::poll(WARM_UP_MS, &mut || {
            word = with_generator(|| attempt.poll(&generator));
            word != Ok(None)
        });
        let word = word.unwrap_or_default();
        word.map(|word| *bytes = word.to_le_bytes()).is_some()
    })
}

/// Runs `body` while nothing else reads the board's generator. `landingpad-pi` shares it so.
pub fn with_generator<R>(body: impl FnOnce() -> R) -> R {
    static TURN: Mutex<()> = Mutex::new(());
    let _masked = Masked::new();
    let _turn = TURN.lock();
    body()
}

fn fill(seed: &mut [u8; 32], next: &dyn Fn() -> Option<u64>) -> bool {
    seed.as_chunks_mut().0.iter_mut().all(|bytes| {
        time::poll(PATIENCE_MS, &mut || {
            next().map(|word| *bytes = word.to_le_bytes()).is_some()
        })
    })
}
