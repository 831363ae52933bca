"""What `help()` says of the arguments of the comparing functions."""

OF_ALLCLOSE = {
    "actual": "What is judged: a NumPy or dpnp array, a torch tensor, a number or a list of them.",
    "expected": "What it should be. The dtypes may differ.",
    "rtol": "An element passes if `|actual - expected| <= atol + rtol * |expected|`, evaluated"
    " exactly. Giving any of `rtol`, `atol` and `ulp` sets the others to zero. Giving none takes"
    " torch's defaults for the looser dtype, or zero if either side is an integer array.",
    "atol": "See `rtol`. For small data the default is lower than torch's: about a thousandth of"
    " `expected`'s root mean square. Either may be an array that broadcasts to the operands.",
    "ulp": "Also pass within so many steps of `actual`'s float dtype, `expected` being rounded to"
    " that dtype first. A fraction, such as 0.5, is measured from the unrounded `expected`.",
    "rule": '"sum" is the formula above. "either" passes within `atol`, or within'
    " `rtol * |expected|`, as Polygraphy does.",
    "equal_nan": "Let NaN match NaN. An infinity always matches itself.",
    "mask": "Bools, or zeros and ones, that cover the leading axes as in `actual[mask]`. Elements"
    " outside it do not count.",
}
OF_COMPARE = OF_ALLCLOSE | {
    "baseline": "The same result from code that you trust, in `actual`'s precision, where"
    " `expected` is from a wider one. It replaces the default tolerance: `actual` may err 4 times"
    " as much overall, and 10 times in any element, row or column. If the baseline is float32 or"
    " wider, that is 16 and 40 times.",
    "limits": 'Bounds on figures, such as `{"snr": 40, "p99_abs_diff": 1e-3}`. They replace the'
    " default tolerance. One that you give still binds every element, unless `mismatches` or"
    " `mismatch_fraction` is limited.",
    "figures": 'More figures to compute, such as "top1_agreement" or "mean_kl".',
    "axis": "The axis along which rows run, for the figures of rows.",
    "quantiles": "Levels from 0 to 1 at which to report the differences, in three more passes.",
    "data_range": "The peak for `psnr`. By default it is the range of an 8- or 16-bit integer"
    " dtype, or else the largest `|expected|`.",
}
OF_COMPARE_ALL = OF_COMPARE | {
    "actual": "What is judged: an array, or dicts, sequences, dataclasses or a framework's outputs"
    ' that hold arrays. Each array has a dotted path, such as "layers.0.weight".',
    "expected": "What it should be, with the same paths.",
    "mask": "Bools, or zeros and ones, that mark the elements which count. It applies to the arrays"
    " whose leading axes it fits, unless that could be chance. The others are compared whole.",
    "overrides": 'Other options for the paths that a glob matches: `{"*.logits": {"atol": 1e-3}}`.',
    "only": "Globs of the paths to compare. One that matches a branch takes all of it.",
    "ignore": "Globs of the paths to set aside, likewise.",
    "check_dtype": "Fail where the two dtypes differ.",
}
OF_ASSERT_CLOSE = OF_COMPARE_ALL | {
    "msg": "Text to put before the report, or a function from the report's text to the message."
}
