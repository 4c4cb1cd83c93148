source(system.file("simulation", "susie.R", package = "traitwise"), local = TRUE)
