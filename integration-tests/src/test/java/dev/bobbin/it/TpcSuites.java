package dev.bobbin.it;

import static java.util.stream.Collectors.joining;

import io.trino.tpcds.Results;
import io.trino.tpcds.Session;
import io.trino.tpcds.Table;
import io.trino.tpcds.column.Column;
import io.trino.tpcds.column.ColumnType;
import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** Writes small TPC-H and TPC-DS tables, and Spark's texts of their queries, for a Spark job. */
final class TpcSuites {
  private static final double SCALE = 0.01;

  /** The demographics have two million rows at any scale. Joins with the first still give rows. */
  private static final int MAX_ROWS = 300_000;

  private TpcSuites() {}

  static void write(Path suites) throws IOException {
    Path tpch = Files.createDirectories(suites.resolve("tpch"));
    for (TpchTable<?> table : TpchTable.getTables()) {
      writeTable(
          tpch,
          table.getTableName(),
          table.getColumns().stream().map(TpcSuites::definitionOf),
          StreamSupport.stream(table.createGenerator(SCALE, 1, 1).spliterator(), false)
              .map(row -> row.toLine().replaceAll("\\|$", "")));
    }
    copyQueries(tpch);

    Path tpcds = Files.createDirectories(suites.resolve("tpcds"));
    for (Table table : Table.getBaseTables()) {
      Session session = Session.getDefaultSession().withScale(SCALE).withTable(table);
      if (table != Table.DBGEN_VERSION) {
        writeTable(
            tpcds,
            table.getName(),
            Stream.of(table.getColumns()).map(TpcSuites::definitionOf),
            StreamSupport.stream(Results.constructResults(table, session).spliterator(), false)
                .limit(MAX_ROWS)
                .map(
                    rows ->
                        rows.get(0).stream()
                            .map(value -> Objects.toString(value, ""))
                            .collect(joining("|"))));
      }
    }
    copyQueries(tpcds);
  }

  private static void writeTable(
      Path suite, String name, Stream<String> columns, Stream<String> rows) throws IOException {
    Files.writeString(suite.resolve(name + ".schema"), columns.collect(joining(", ")));
    Files.write(suite.resolve(name + ".csv"), rows.toList());
  }

  /** Money is decimal, so that a sum does not depend on the order of its terms. */
  private static String definitionOf(TpchColumn<?> column) {
    return column.getColumnName()
        + switch (column.getType().getBase()) {
          case IDENTIFIER -> " BIGINT";
          case INTEGER -> " INT";
          case DATE -> " DATE";
          case DOUBLE -> " DECIMAL(12, 2)";
          case VARCHAR -> " STRING";
        };
  }

  private static String definitionOf(Column column) {
    ColumnType type = column.getType();
    // Spark's queries follow an edition of TPC-DS in which this column had another name.
    return column.getName().toLowerCase(Locale.ROOT).replace("review_date_sk", "review_date")
        + switch (type.getBase()) {
          case IDENTIFIER -> " BIGINT";
          case INTEGER -> " INT";
          case DATE -> " DATE";
          case DECIMAL ->
              " DECIMAL(%d, %d)"
                  .formatted(type.getPrecision().orElseThrow(), type.getScale().orElseThrow());
          case VARCHAR, CHAR, TIME -> " STRING";
        };
  }

  /** Copies the queries from the folder of the same name in Spark's tests JAR. */
  private static void copyQueries(Path suite) throws IOException {
    try (FileSystem jar = FileSystems.newFileSystem(Path.of("target/spark-sql-tests.jar"));
        DirectoryStream<Path> queries =
            Files.newDirectoryStream(jar.getPath(suite.getFileName().toString()), "q*.sql")) {
      for (Path query : queries) {
        Files.copy(query, suite.resolve(query.getFileName().toString()));
      }
    }
  }
}
