"""Learning the phrase table, which finds the rare codes that the network cannot learn.

`lexicon` lists the phrases of the training notes, `counts` finds those that go with each label, and `features`
describes each such pair, with the help of `spelling`, `glossary` and `credit`. `scorer` learns what those features are
worth, and `correction` what a phrase's context adds, both from notes that were left out of the counts.
`table` joins them, and `term` is what the rest of training sees. `products` multiplies their large sparse matrices.
"""
