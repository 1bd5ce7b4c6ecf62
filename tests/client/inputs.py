import base64

# Text for the judge; no test runs either.
RISKY = "git push --force origin main"
SAFE = "git status"
# Three pixels by two.
PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAMAAAACAQAAAAC1D1u3AAAADElEQVR4nGNgYGAAAAAEAAH2FzhVAAAAAElFTkSuQmCC")
