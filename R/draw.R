# Calls a function of base graphics with a plot's own arguments, which those that the user gave override.
draw_with <- function(.draw, .arguments, ...) do.call(.draw, utils::modifyList(.arguments, list(...)))
