"""CoNLL-2012, CoNLL-U and CoNLL-UA, over one reader of rows and one of brackets."""
