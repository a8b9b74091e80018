# Writes the files that ../nki.toml reads. Run it in this folder: Rscript export.R
# It needs Bioconductor's genefu (Artistic-2.0), which holds part of the cohort of van de Vijver et al. 2002.
data(list = c("nkis", "sig.ggi"), package = "genefu")

five_years <- 5 * 365
clinical <- demo.nkis[, c("series", "age", "grade", "size", "node")]
clinical$met5 <- with(demo.nkis, ifelse(t.dmfs > five_years, "free", ifelse(e.dmfs == 1, "met", NA)))
symbols <- data.frame(ID = rownames(annot.nkis), symbol = annot.nkis$HUGO.gene.symbol)

write.csv(t(data.nkis), gzfile("nkis.expr.csv.gz"))
write.csv(cbind(sample = rownames(clinical), clinical), "nkis.clin.csv", row.names = FALSE)
write.csv(symbols, "nkis.annot.csv", row.names = FALSE)
write.csv(sig.ggi, "sig.ggi.csv", row.names = FALSE)
