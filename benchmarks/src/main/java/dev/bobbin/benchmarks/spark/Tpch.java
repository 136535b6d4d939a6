package dev.bobbin.benchmarks.spark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigDecimal;
import java.sql.Date;
import java.time.LocalDate;
import java.util.Iterator;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** TPC-H's tables as Parquet, and its queries, both from Trino's generator. */
final class Tpch {
  private static final int FILES = 8;

  private Tpch() {}

  static void write(SparkSession spark, String folder, double scale) {
    for (TpchTable<?> table : TpchTable.getTables()) {
      String name = table.getTableName();
      StructType schema = new StructType();
      for (TpchColumn<?> column : table.getColumns()) {
        schema = schema.add(column.getColumnName(), typeOf(column));
      }
      JavaRDD<Row> rows =
          JavaSparkContext.fromSparkContext(spark.sparkContext())
              .parallelize(IntStream.rangeClosed(1, FILES).boxed().toList(), FILES)
              .flatMap(part -> rows(TpchTable.getTable(name), scale, part));
      spark.createDataFrame(rows, schema).write().parquet(folder + "/" + name);
    }
  }

  static void open(SparkSession spark, String folder) {
    for (String name : requireNonNull(new File(folder).list())) {
      spark.read().parquet(folder + "/" + name).createOrReplaceTempView(name);
    }
  }

  /** Creates the view that a query may start with, and returns the query itself. */
  static String prepare(SparkSession spark, String number) throws IOException {
    try (InputStream text = TpchTable.class.getResourceAsStream("queries/q" + number + ".sql")) {
      // The first line is a comment, with semicolons of its own.
      String body = new String(requireNonNull(text).readAllBytes(), UTF_8).split("\n", 2)[1];
      // Spark has no typed literal for decimals, and takes any number with a point for one.
      String[] statements = body.replaceAll("decimal '([0-9.]+)'", "$1").strip().split(";", 0);
      if (statements.length > 1) {
        spark.sql(statements[0].replace("REPLACE VIEW", "REPLACE TEMPORARY VIEW"));
      }
      return statements[statements.length - 1];
    }
  }

  private static <E extends TpchEntity> Iterator<Row> rows(
      TpchTable<E> table, double scale, int part) {
    return StreamSupport.stream(table.createGenerator(scale, part, FILES).spliterator(), false)
        .map(row -> table.getColumns().stream().map(column -> valueOf(column, row)).toArray())
        .map(RowFactory::create)
        .iterator();
  }

  /** Money is decimal, so that a sum does not depend on the order of its terms. */
  private static DataType typeOf(TpchColumn<?> column) {
    return switch (column.getType().getBase()) {
      case IDENTIFIER -> DataTypes.LongType;
      case INTEGER -> DataTypes.IntegerType;
      case DATE -> DataTypes.DateType;
      case DOUBLE -> DataTypes.createDecimalType(12, 2);
      case VARCHAR -> DataTypes.StringType;
    };
  }

  private static <E extends TpchEntity> Object valueOf(TpchColumn<E> column, E row) {
    return switch (column.getType().getBase()) {
      case IDENTIFIER -> column.getIdentifier(row);
      case INTEGER -> column.getInteger(row);
      case DATE -> Date.valueOf(LocalDate.ofEpochDay(column.getDate(row)));
      case DOUBLE -> BigDecimal.valueOf(Math.round(column.getDouble(row) * 100), 2);
      case VARCHAR -> column.getString(row);
    };
  }
}
