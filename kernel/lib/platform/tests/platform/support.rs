//! Making trees and page tables, and driving models.

use std::io::Write;
use std::process::{Command, Stdio};

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use landingpad_platform::uart::Port;
use landingpad_platform::{PAGE_SIZE, PageTables, Platform, Region, Table, TableMemory, Tree};
use proptest::test_runner::{Config, RngSeed};

/// The flattened form of a whole source file.
pub fn compile(source: &str) -> Vec<u8> {
    let mut dtc = Command::new("dtc")
        .args(["-q", "-I", "dts", "-O", "dtb"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("dtc is missing: run `tools/dev setup --all`");
    dtc.stdin
        .take()
        .unwrap()
        .write_all(source.as_bytes())
        .unwrap();
    let output = dtc.wait_with_output().unwrap();
    assert!(output.status.success(), "dtc refused:\n{source}");
    output.stdout
}

/// A tree whose root has two cells of each kind, and then `body`.
pub fn tree(body: &str) -> Tree<'static> {
    let source = format!("/dts-v1/; / {{ #address-cells = <2>; #size-cells = <2>; {body} }};");
    Tree::new(compile(&source).leak()).unwrap()
}

pub fn platform(body: &str) -> Platform<'static> {
    Platform::discover(tree(body))
}

/// A `reg` for the root's children.
pub fn reg(regions: &[Region]) -> String {
    let cells = regions
        .iter()
        .map(|region| format!("{:#x} {:#x} ", region.base, region.size));
    format!("reg = /bits/ 64 <{}>;", cells.collect::<String>())
}

pub fn memory(banks: &[Region]) -> String {
    format!("memory {{ device_type = \"memory\"; {} }};", reg(banks))
}

/// The same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0x1a9d),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Room for page tables, of which the first is the root.
pub struct Pool {
    tables: Vec<Table>,
    pub limit: usize,
}

impl Pool {
    const ROOT: u64 = 0x12_3456_7000;

    pub fn new(limit: usize) -> Self {
        Self {
            tables: vec![[const { AtomicU64::new(0) }; _]],
            limit,
        }
    }

    pub fn tables(&mut self) -> PageTables<'_> {
        PageTables::new(self, Self::ROOT)
    }

    pub fn used(&self) -> usize {
        self.tables.len()
    }

    /// The level and the descriptor that the MMU would end at, by the architecture's rules alone.
    pub fn leaf(&mut self, address: u64) -> Option<(u32, u64)> {
        let mut table = Self::ROOT;
        for level in 0..4 {
            let entry =
                self.table(table)[(address >> (39 - 9 * level)) as usize & 511].load(Relaxed);
            match (entry & 3, level) {
                (3, 3) | (1, 1 | 2) => return Some((level, entry)),
                (3, _) => table = entry & 0xffff_ffff_f000,
                _ => break,
            }
        }
        None
    }
}

impl TableMemory for Pool {
    fn allocate(&mut self) -> Option<u64> {
        let index = self.tables.len();
        (index < self.limit).then(|| {
            self.tables.push([const { AtomicU64::new(0) }; _]);
            Self::ROOT + index as u64 * PAGE_SIZE
        })
    }

    fn table(&self, address: u64) -> &Table {
        &self.tables[((address - Self::ROOT) / PAGE_SIZE) as usize]
    }
}

/// Sends the bytes from 0 to 255, and waits until `uart` is idle. No wait may take over `patience` ticks.
pub fn send_every_byte<P: Port>(uart: &P, patience: usize, tick: fn(&P)) {
    let wait = |is_ready: fn(&P) -> bool| {
        let mut ticks = (0..patience).map(|_| is_ready(uart) || (tick(uart), false).1);
        assert!(ticks.any(|ready| ready), "{:?} stands still", uart.kind());
    };
    for byte in 0..=255 {
        wait(P::has_room);
        uart.put(byte);
    }
    wait(P::is_idle);
}
