//! Copies of one skill, and flat names for different skills that share a name.
