import modrl
import snake


def observe(g):
    board = [[0] * snake.N for _ in range(snake.N)]
    board[g.food[1]][g.food[0]] = 3
    for i, (x, y) in enumerate(g.body):
        board[y][x] = 1 if i else 2
    return {"board": board, "heading": g.dir}


game = modrl.plain_game(
    start=snake.Snake,
    step=snake.Snake.update,
    buttons={"move": {"up": 0, "right": 1, "down": 2, "left": 3}},
    observe=observe,
    score=lambda g: g.score,
    lost=lambda g: g.dead,
    draw=snake.Snake.draw,
    size=(300, 300),
    fps=6,
    max_frames=2000,
)
