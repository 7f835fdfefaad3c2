"""Fill the cache with those pinned files of the open corpora that the tests read."""

import corefbench

for split in ["validation", "test"]:
    corefbench.load_gold("friends", split)
for split in ["train", "validation", "test"]:
    corefbench.load_gold("gum", split)
corefbench.load_gold("mudoco", domains=["music", "news", "reminders", "weather"])
