"""The model APIs that hosts speak, one in each module."""
