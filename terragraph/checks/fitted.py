"""The weights of the signs that two memories are a pair, as tools/fit_pairs.py wrote them."""

WEIGHTS = {
    "repeat": 1.35,
    "denial": 1.95,
    "other_value": 3.76,
    "least_code": 0.0,
    "least_first_term": -2.32,
    "least_share": -4.81,
    "least_swap": -1.48,
    "least_weight": -0.52,
    "most_code": -1.65,
    "most_first_term": 0.04,
    "most_share": -4.37,
    "most_swap": -1.48,
    "most_weight": -0.87,
    "other_name": -0.65,
    "same_value": 2.33,
    "subject": -1.57,
}
