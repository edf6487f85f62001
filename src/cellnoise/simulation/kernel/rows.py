"""The layout of a block: one flat array with a column (a lane) for each cell being simulated.

Every name here is an offset from a lane's start. They are constants, so that the compiler can see that
rows never overlap. The model's own rows follow these.
"""

LANES = 64
GROUP = 8  # lanes are stepped in groups of one widest vector

CLOCK = 0 * LANES
PROPOSED = 1 * LANES  # the time of the lane's next move
STATUS = 2 * LANES
OUTPUT_TIME = 3 * LANES
OUTPUT_INDEX = 4 * LANES
OUTPUT_DELAY = 5 * LANES  # added to every output time
KNOT = 6 * LANES  # when the environment next changes
SERIES_KNOT = 7 * LANES  # when a series next does
WINDOW = 8 * LANES  # how far ahead time-dependent rates are bounded
FIRED = 9 * LANES
CELL = 10 * LANES
SCRATCH = 11 * LANES
WAIT = 12 * LANES  # the next move's exponential number, or 0 once that is used up
PICK = 13 * LANES  # and its uniform number
REACTION_STREAM = 14 * LANES  # four rows
ENVIRONMENT_STREAM = 18 * LANES  # four rows
WINDOW_START = 22 * LANES
WINDOW_END = 23 * LANES
WINDOW_STATE = 24 * LANES  # 0 when its bounds no longer hold
HEADER_ROWS = 25

# What STATUS can be.
RUNNING = 0.0
OUTPUT_DUE = 1.0
TRIGGER_CHANGED = 2.0
BAD_PROPENSITY = 3.0
BAD_ASSIGNMENT = 4.0
ENDLESS_EVENTS = 5.0
