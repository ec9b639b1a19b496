"""The default judge, which runs on the CPU with no key."""
