"""What holds for an LED on any engine: its device, its well, its spectrum and its light."""
