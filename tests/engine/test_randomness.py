import numpy as np

from queryforest.engine.randomness import uniform


def test_a_row_s_number_is_the_top_of_its_output_of_splitmix64():
    published = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]  # the first three, for the seed 0
    assert uniform(0, np.array([2, 0, 1])).tolist() == [((published[row] >> 12) + 0.5) / 2**52 for row in (2, 0, 1)]
