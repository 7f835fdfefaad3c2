"""All that shows a result: score tables, comparisons and the error report."""
