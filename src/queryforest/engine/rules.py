"""What a grower is told: the criterion, when to stop, and how to sample."""

from typing import NamedTuple

# Gini impurity is the summed variance of the classes' indicators, and a Newton step is a weighted mean.
# So SQUARES serves Gini, regression and boosting.
SQUARES, ENTROPY, GAIN_RATIO = range(3)

UNLIMITED = 2**30


class Rules(NamedTuple):
    criterion: int = SQUARES
    max_depth: int = UNLIMITED
    min_split: int = 2  # A node with fewer rows is a leaf.
    min_leaf: int = 1  # rows in each child, gaps not counted
    min_weight: float = 0.0  # Each child needs more weight than this.
    min_gain: float = 0.0
    l2: float = 0.0  # added to a child's weight where a sum is divided by it
    level_cost: float = 0.0  # What chance adds to a nominal split's gain, for each level past two. It is taken off.
    multiway: bool = False  # one child a level, instead of two subsets
    random_cuts: bool = False  # extremely randomised trees
    node_columns: int = UNLIMITED  # Drawn at each node. Columns that are constant there do not count.
    tree_columns: int = UNLIMITED  # drawn once a tree
    bag_rows: int = 0  # drawn for each tree; 0 takes all
    replace: bool = False  # Whether they are drawn with replacement.
