colocalise <- function(...) {
  hyprcoloc(traitwise::test.betas, traitwise::test.ses, trait.names = colnames(traitwise::test.betas),
            snp.id = rownames(traitwise::test.betas), ...)
}
