"""Commands that inspect photos and report on them."""
