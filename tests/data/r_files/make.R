# Makes the R files beside this script: Rscript make.R, with Biobase, edgeR and S4Vectors installed.
suppressMessages({library(Biobase); library(edgeR); library(S4Vectors); library(Matrix)})

counts <- outer(1:8 * 10L, 1:6, "+")  # gene g has 10 g + s in sample s
dimnames(counts) <- list(paste0("g", 1:8), paste0("s", 1:6))
samples <- data.frame(
  dx = factor(rep(c("tumour", "normal"), 3), c("tumour", "normal")),
  age = c(50L, NA, 61:64),
  smoker = c(TRUE, FALSE, NA, TRUE, TRUE, FALSE),
  seen = as.Date("2020-01-31") + 0:5,
  site = iconv("Zürich", "UTF-8", "latin1"),
  row.names = colnames(counts)
)
genes <- data.frame(symbol = LETTERS[1:8], row.names = rownames(counts))
shuffled <- samples[c(4, 1, 6, 2, 3, 5), ]

with_na <- counts
with_na[2, 3] <- NA
saveRDS(with_na, "matrix.rds", compress = "bzip2")
saveRDS(Matrix(counts, sparse = TRUE), "sparse.rds", version = 2)
saveRDS(cbind(samples["dx"], t(counts)), "data_frame.rds", ascii = TRUE)
saveRDS(shuffled, "sheet.rds")
save(counts, shuffled, file = "workspace.RData", compress = "xz")
saveRDS(list(x = unname(t(counts)), y = samples$dx), "list.rds")
saveRDS(list(x = unname(t(counts)), samples = shuffled), "list_without_ids.rds")
halves <- list(train = 1:3, test = 4:6)
saveRDS(lapply(halves, function(half) list(x = t(counts)[half, ], y = samples$dx[half])), "two_lists.rds")
saveRDS(DGEList(counts, group = samples$dx, genes = genes), "dge_list.rds")
eset <- ExpressionSet(counts, AnnotatedDataFrame(samples), AnnotatedDataFrame(genes))
save(eset, file = "expression_set.rda")
saveRDS(y ~ x, "formula.rds")

# The slots of SummarizedExperiment, which keeps the names of genes and samples outside its assays.
setClass("SimpleAssays", representation(data = "SimpleList"))
setClass("SummarizedExperiment", representation(
  colData = "DataFrame", assays = "SimpleAssays", NAMES = "character", elementMetadata = "DataFrame", metadata = "list"
))
assays <- new("SimpleAssays", data = SimpleList(counts = unname(counts), tpm = unname(counts) / 2))
saveRDS(new(
  "SummarizedExperiment", colData = DataFrame(samples), assays = assays, NAMES = rownames(counts),
  elementMetadata = DataFrame(symbol = genes$symbol), metadata = list(design = ~dx)
), "summarized_experiment.rds")

# Before Bioconductor 3.10 its assays lay in a reference class. Compiled code and raw vectors may come along.
holder <- new.env(parent = emptyenv())
holder$data <- SimpleList(counts = unname(counts))
holder$method <- compiler::compile(quote(lapply(1:2, function(x, ...) x)), options = list(optimize = 3))
holder$constants <- compiler::compile(as.call(list(quote(identity), as.function(alist(x = , x), globalenv()))))
holder$bytes <- as.raw(1:3)
holder$namespace <- .BaseNamespaceEnv
setClass("Holder", representation(.xData = "environment"))
setClass("OldSummarizedExperiment", representation(
  colData = "DataFrame", assays = "Holder", NAMES = "character", elementMetadata = "DataFrame"
))
saveRDS(new(
  "OldSummarizedExperiment", colData = DataFrame(samples), assays = new("Holder", .xData = holder), NAMES = rownames(counts),
  elementMetadata = DataFrame(symbol = genes$symbol)
), "old_summarized_experiment.rds")
