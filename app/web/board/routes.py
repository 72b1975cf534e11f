class Board:
    def __init__(self, *a):
        pass

    def routes(self):
        return []
