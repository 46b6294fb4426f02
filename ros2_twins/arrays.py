"""Array types that keep every bit when pydantic writes them as JSON."""

from base64 import b64decode, b64encode
from io import BytesIO
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray


class _AsNpy:
    """In JSON, an array is the base64 of its `.npy` file."""

    def __get_pydantic_core_schema__(self, *_: Any) -> Any:
        from pydantic_core import core_schema

        def dump(array: NDArray[Any]) -> str:
            np.save(file := BytesIO(), array, allow_pickle=False)
            return b64encode(file.getbuffer()).decode()

        return core_schema.no_info_plain_validator_function(
            lambda text: np.load(BytesIO(b64decode(text)), allow_pickle=False),
            serialization=core_schema.plain_serializer_function_ser_schema(dump),
        )


Array: TypeAlias = Annotated[NDArray[Any], _AsNpy()]
