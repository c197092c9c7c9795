//! The program on a card image.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use landingpad_card::Card;
use landingpad_platform::uefi::card::KERNEL;

use super::Program;
use crate::host::sniff;

impl Program {
    /// Reads the Image that `image` has put on a card, or else the one in its UEFI application.
    pub fn on_card(path: &Path) -> Result<Self> {
        let read = || {
            let (_, head) = sniff::open(path)?;
            sniff::refuse_packed(&head)?;
            ensure!(
                sniff::is_card(&head),
                "it is no card image; `landingpad image` writes one"
            );
            let mut card = Card::open(File::open(path)?)?;
            let applications = landingpad_isa::ALL.map(|isa| isa.uefi.file);
            let mut names = [KERNEL].into_iter().chain(applications);
            let name = names.find(|name| card.file(name).is_some());
            let name = name.unwrap_or(KERNEL);
            Self::from_image(&card.read(name)?, path).with_context(|| format!("its {name}"))
        };
        read().with_context(|| format!("cannot use {}", path.display()))
    }
}
