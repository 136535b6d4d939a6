package dev.bobbin.sparktests;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Runs suites of queries, each in a folder of its own. A table is a {@code .csv} file with bars
 * between its fields and a {@code .schema} file, and a query is a {@code .sql} file.
 */
final class QuerySuites {
  private QuerySuites() {}

  /** Returns a line for each query, with the number of its rows and a digest of them. */
  static List<String> run(SparkSession spark, Path suites) {
    List<String> lines = new ArrayList<>();
    try {
      for (Path suite : list(suites, "")) {
        for (Path schema : list(suite, ".schema")) {
          String table = schema.getFileName().toString().replace(".schema", "");
          spark
              .read()
              .option("sep", "|")
              .option("mode", "FAILFAST")
              .schema(Files.readString(schema))
              .csv(suite.resolve(table + ".csv").toUri().toString())
              .createOrReplaceTempView(table);
        }
        for (Path query : list(suite, ".sql")) {
          // A limit chooses among equal rows by their order of arrival, so all rows are compared.
          String sql = Files.readString(query).replaceAll("(?i)\\blimit\\s+\\d+", "");
          List<Row> rows = spark.sql(sql).collectAsList();
          long digest = rows.stream().mapToLong(row -> textOf(row).hashCode()).sum();
          lines.add(suites.relativize(query) + ": " + rows.size() + " rows, " + digest);
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return lines;
  }

  /** Rounds doubles, whose last digits depend on the order in which they were added up. */
  private static String textOf(Row row) {
    return IntStream.range(0, row.size())
        .mapToObj(row::get)
        .map(
            value ->
                value instanceof Double number && Double.isFinite(number)
                    ? new BigDecimal(number, new MathContext(7)).stripTrailingZeros()
                    : value)
        .map(String::valueOf)
        .collect(joining("|"));
  }

  private static List<Path> list(Path folder, String ending) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      return files.filter(file -> file.toString().endsWith(ending)).sorted().toList();
    }
  }
}
