"""What a goroutine's step says of itself."""


class Remark(str):
    """A step's note that also knows its column in a trace."""

    goroutine: str
    function: str
    text: str

    @staticmethod
    def of(goroutine: str, function: str, text: str) -> "Remark":
        remark = Remark(f"{goroutine} in {function}: {text}")
        remark.goroutine, remark.function, remark.text = goroutine, function, text
        return remark
