"""The part of Paddle Fluid that AsyncExecutor's users wrote against."""
