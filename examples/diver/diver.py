"""Pearl Diver: collect 8 pearls, keep off the jellyfish, and come up for air.

Run this file to play. Left and right swim, and down dives. The game knows nothing of modrl.
"""

import math
import random

import pygame
from pygame import Vector2

WIDTH, HEIGHT = 480, 360
SURFACE, SEABED = 60, 325
PEARLS_TO_WIN = 8
FULL_AIR = 240  # In frames, at 30 a second.
SINK, RISE = 4, 5


class Diver:
    def __init__(self):
        self.pos = Vector2(WIDTH / 2, SURFACE)
        self.facing = 1
        self.air = FULL_AIR

    def update(self, keys):
        swim = keys[pygame.K_RIGHT] - keys[pygame.K_LEFT]
        self.facing = swim or self.facing
        self.pos.x = pygame.math.clamp(self.pos.x + 3.5 * swim, 15, WIDTH - 15)
        self.pos.y = pygame.math.clamp(self.pos.y + (SINK if keys[pygame.K_DOWN] else -RISE), SURFACE, SEABED)
        self.air = FULL_AIR if self.pos.y == SURFACE else self.air - 1

    def draw(self, screen):
        x, y, ahead = *self.pos, self.facing
        tail = x - 10 * ahead
        pygame.draw.polygon(
            screen, "#ffd23f", [(tail, y), (tail - 13 * ahead, y - 8), (tail - 13 * ahead, y + 8)]
        )
        pygame.draw.ellipse(screen, "#f2662e", (x - 14, y - 7, 26, 14))
        pygame.draw.rect(screen, "#c9d3dc", (x - 9, y - 11, 15, 6), border_radius=3)
        pygame.draw.circle(screen, "#f7c9a3", (x + 13 * ahead, y - 2), 7)
        pygame.draw.circle(screen, "#123047", (x + 16 * ahead, y - 3), 4)


class Jellyfish:
    def __init__(self):
        heading = random.choice([-1, 1])
        self.pos = Vector2(-20 if heading > 0 else WIDTH + 20, random.uniform(SURFACE + 50, SEABED - 40))
        self.speed = heading * random.uniform(1, 2.2)
        self.colour = random.choice(["#ff8fcf", "#d59bff", "#ffa9a0"])

    def update(self):
        self.pos.x += self.speed

    def draw(self, screen):
        x, y = self.pos
        for arm in (-9, -3, 3, 9):
            curve = [(x + arm + 2 * math.sin(x / 6 + arm + drop / 3), y + drop) for drop in range(0, 17, 2)]
            pygame.draw.lines(screen, self.colour, False, curve, 2)
        pygame.draw.circle(screen, self.colour, (x, y + 1), 14, draw_top_left=True, draw_top_right=True)
        for eye in (-4, 4):
            pygame.draw.circle(screen, "#3a1c4a", (x + eye + self.speed, y - 5), 2)


class Oyster:
    def __init__(self):
        self.pos = Vector2(random.uniform(30, WIDTH - 30), SEABED + 5)

    def draw(self, screen):
        x, y = self.pos
        pygame.draw.ellipse(screen, "#6b5b95", (x - 13, y - 14, 26, 20))
        pygame.draw.ellipse(screen, "#a493cf", (x - 14, y, 28, 9))
        pygame.draw.circle(screen, "white", (x, y - 1), 5)


class Game:
    def __init__(self):
        self.diver = Diver()
        self.jellyfish = []
        self.oyster = Oyster()
        self.pearls = 0
        self.accident = None

    @property
    def won(self):
        return self.pearls >= PEARLS_TO_WIN and not self.accident

    def update(self, keys):
        self.diver.update(keys)
        if random.random() < 0.02:
            self.jellyfish.append(Jellyfish())
        for jelly in self.jellyfish:
            jelly.update()
            if jelly.pos.distance_to(self.diver.pos) < 22:
                self.accident = "stung"
        self.jellyfish = [jelly for jelly in self.jellyfish if -20 <= jelly.pos.x <= WIDTH + 20]
        if self.oyster.pos.distance_to(self.diver.pos) < 22:
            self.pearls += 1
            self.oyster = Oyster()
        if self.diver.air <= 0:
            self.accident = "breathless"

    def draw(self, screen):
        screen.fill("#cdeefd")
        for y in range(SURFACE, HEIGHT, 5):
            screen.fill(pygame.Color("#2a9fd6").lerp("#0b2c55", y / HEIGHT), (0, y, WIDTH, 5))
        dunes = [(x, SEABED + 8 + 3 * math.sin(x / 30)) for x in range(0, WIDTH + 1, 10)]
        pygame.draw.polygon(screen, "#d9bf8c", [*dunes, (WIDTH, HEIGHT), (0, HEIGHT)])
        for thing in [self.oyster, *self.jellyfish, self.diver]:
            thing.draw(screen)
        for pearl in range(PEARLS_TO_WIN):
            pygame.draw.circle(screen, "#6b5b95", (20 + 20 * pearl, 20), 8)
            pygame.draw.circle(
                screen, "white" if pearl < self.pearls else "#6b5b95", (20 + 20 * pearl, 20), 6
            )
        pygame.draw.rect(screen, "#123047", (WIDTH - 134, 12, 124, 16), border_radius=8)
        air = (WIDTH - 132, 14, 120 * self.diver.air / FULL_AIR, 12)
        pygame.draw.rect(screen, "#7fe3ff", air, border_radius=6)


def main():
    pygame.init()
    pygame.display.set_caption("Pearl Diver")
    screen, clock, game = pygame.display.set_mode((WIDTH, HEIGHT)), pygame.time.Clock(), Game()
    while not any(event.type == pygame.QUIT for event in pygame.event.get()):
        game.update(pygame.key.get_pressed())
        game.draw(screen)
        pygame.display.flip()
        clock.tick(30)
        if game.won or game.accident:
            pygame.time.wait(1000)
            game = Game()


if __name__ == "__main__":
    main()
