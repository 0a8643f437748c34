"""The limits on a model's size. docs/limits.md gives the reasons."""

MAX_FEATURES = 16_000
MAX_CLASSES = 4_000
MAX_TREES = 30_000
MAX_NODES = 5_000_000
MAX_LEAF_VALUES = 100_000_000  # leaves times classes

MAX_PADDED_DEPTH = 16
MAX_PADDED_BYTES = 32 << 20
AUTO_PADDED_BYTES = 128 << 10
MAX_BRANCHES_NODES = 300_000

AVR_TABLE_BYTES = 32_767  # the largest object that avr-gcc allows
AVR_FLASH_BYTES = 60 << 10  # tables are read through 16-bit addresses

MAX_CAPACITY = 10_000
MAX_LEARNED_TREES = 255
MAX_LEARNED_DEPTH = 14
MAX_LEARNED_CLASSES = 250
MAX_LEARNING_RAM = 256 << 20
