"""The page on which a cohort is looked over."""
