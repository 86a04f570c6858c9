"""The argument for local rules: a few tokens near the query decide the next one."""
