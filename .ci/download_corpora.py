"""Fill the cache with those pinned files of the open corpora that the tests read."""

import corefbench

for split in ["validation", "test"]:
    for corpus in ["friends", "mmc", "mmc-zh", "mmc-fa", "ancor"]:
        corefbench.load_gold(corpus, split)
    corefbench.load_gold("codi-crac", split, domains=["ami"])
for split in ["train", "validation", "test"]:
    corefbench.load_gold("gum", split)
    corefbench.load_gold("codi-crac", split, domains=["persuasion"])
for split in ["train", "validation"]:
    corefbench.load_gold("codi-crac", split, domains=["light"])
corefbench.load_gold("mudoco", domains=["music", "news", "reminders", "weather"])
