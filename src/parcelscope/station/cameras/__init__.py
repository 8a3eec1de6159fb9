"""Cameras that watch a belt: their settings, their state, and the threads that inspect what they see."""
