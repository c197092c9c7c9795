//! The attribute macros of Landing Pad.
