//! Compiles DWARF call frame information into Landing Pad's unwind table.
