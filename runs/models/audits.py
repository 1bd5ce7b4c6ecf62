"""Labels, audit samples and notices."""
