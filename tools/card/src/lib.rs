//! Writes and reads Raspberry Pi SD card images.
