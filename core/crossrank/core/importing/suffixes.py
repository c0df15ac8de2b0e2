"""How photo files are named. Apart from the decoders, so that listing a folder loads none."""

# Where files share a stem, the first of these is the one that pairs with a RAW file.
PHOTO_SUFFIXES = (
    *(".jpg", ".jpeg", ".heic", ".heif", ".hif"),
    *(".tif", ".tiff", ".png", ".webp", ".bmp", ".gif"),
)
RAW_SUFFIXES = (
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".iiq", ".mrw", ".nef", ".nrw"),
    *(".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srw"),
)
