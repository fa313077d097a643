from . import layers
from .param_attr import Attribute
from .program import Variable


def sequence_conv_pool(
    input: Variable,
    num_filters: int,
    filter_size: int,
    param_attr: Attribute = None,
    act: str | None = "sigmoid",
    pool_type: str = "max",
    bias_attr: Attribute = None,
) -> Variable:
    windows = layers.sequence_conv(
        input, num_filters, filter_size, param_attr=param_attr, bias_attr=bias_attr, act=act
    )
    return layers.sequence_pool(windows, pool_type)
