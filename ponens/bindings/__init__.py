"""The requirements file and waivers, parsed once into frozen values."""
