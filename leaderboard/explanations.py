"""What the page and the Markdown tell a newcomer."""

TERMS = {
    "Scores": "Every ranked score was computed again from its prediction file. Only scores in one "
    "table can be compared. That a system was online, its training data and its latency are its "
    "authors' word.",
    "Rank": "One more than the number of systems that are significantly better, as `corefbench "
    "compare` finds it for the table's files: a paired bootstrap at 5%, with Holm's correction. "
    "Systems that it cannot separate are tied. An overall table tests the means likewise.",
    "Online": "The system sees one turn at a time, says at once what each mention refers to, and "
    "may not take it back. One that reads ahead is ranked apart.",
    "CoNLL F1": "The mean F1 of three metrics: MUC, B-cubed and CEAF-e. 100 is perfect. A ± gives "
    "the standard deviation over several trainings with other seeds, whose mean is shown.",
    "Links without I/you": "The F1 of links to an earlier mention, without those of first- and "
    "second-person pronouns, which mostly follow from who speaks. An overall table has its mean "
    "over the English corpora.",
    "Comes trained": "Yes if the system runs as it is installed. No if you must train it first.",
    "Latency": "The median and the 95th percentile (p95) of the time for one turn.",
    "Speaker names": "Yes if the system reads who is speaking by name, which tells it whom "
    '"Ross!" addresses. No if it only tells speakers apart, as Xu and Choi\'s models do.',
    "Plurals": 'Mentions such as "we", which refer to several entities. They are left out, unless '
    "the note under a table names a rule for them.",
}
OVERALL = (
    "CoNLL F1 of the online systems with a test result on each corpus, under that corpus's own "
    "rules. The mean weighs the corpora alike."
)
