"""How to run each host headless, one in each module."""
