//! Builds, runs and flashes Landing Pad programs.
