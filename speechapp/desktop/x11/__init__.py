"""X11, through python-xlib. pynput would need a compiler here, for evdev, and cannot keep a key from applications."""
