package dev.bobbin.examples;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class EdgeListTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "# Directed graph\n# FromNodeId\tToNodeId\n4\t5\n5\t6",
        "% asym positive\n% 2 3 3\n4 5 2 1300000000\n5\t6 1 1300000001 ",
        "% a remark\n%\n%----\n4 5\n%% another\n5 6",
        "%%MatrixMarket matrix coordinate real general\n%by hand today\n\n6 6 2\n4 5 1e-3\n5 6 -2",
        "Source,Target,Type,Id,Label,Weight\n4,5,Directed,0,a b,1.0\n5,6,Directed,1,,1.0",
        "Id;Target;Weight;Source\n0;5;1,5;4\n1;6;2;5",
        "\"SOURCE\" , \"TARGET\" \n\"4\" , \"5\" \n,\n5, 6",
        "from_id\tto_id\n4\t5\n5\t6",
        "node_1,node_2\n4,5\n5,6",
        "src dst weight\n4 5 1\n5 6 1",
        "sep=;\nSource;Target\n4;5\n5;6",
        "sep=|\n4|5\n5|6",
        "Flights from Rome to Paris,,\nSpring\n,,\nSource,Target,Weight\n4,5,1\n5,6,1",
        "Source,Target\n4,5\nSource,Target\n5,6",
        "4,5 7\n5,6 8",
        "4\t\t5\n5\t\t6",
        "4 5 {'a': 1, 'b': 2}\n5 6 {'a': 1, 'b': 2}"
      })
  void whatToolsPutAroundTheEdgesIsNotRanked(String file) {
    assertThat(read(file)).isEqualTo("4>5|5>6");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Elm Road,Pier 7\nPier 7,Zoo",
        "Elm Road\tPier 7\t2,5\nPier 7\tZoo\t1,5",
        "Elm Road;Pier 7;2,5\nPier 7;Zoo;1,5",
        "Elm Road , \"Pier 7\",\nPier 7, Zoo,",
        "Elm Road,Pier 7,x;y\nPier 7,Zoo,x;y",
        "\"Elm Road\" \"Pier 7\"\n\"Pier 7\" Zoo"
      })
  void aTablesNamesKeepTheirBlanks(String file) {
    assertThat(read(file)).isEqualTo("Elm Road>Pier 7|Pier 7>Zoo");
  }

  @Test
  void aTablesNamesKeepOtherSeparators() {
    assertThat(read("Doe, Jo\tRoe, Al\nRoe, Al\tPoe")).isEqualTo("Doe, Jo>Roe, Al|Roe, Al>Poe");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "a b\nb,c",
        "a b 0.5\nb; c 2",
        "a,b 0.5\nb,c 1.5",
        "a b 0,5\nb c 1,5",
        "a b likes\nb c knows well",
        "a,b # why\nb,c # why, again"
      })
  void separatorsMayBeMixedBeforeAThirdColumn(String file) {
    assertThat(read(file)).isEqualTo("a>b|b>c");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "%%MatrixMarket matrix coordinate pattern symmetric\n5 5 1\n5 4",
        "% sym unweighted\n5 4",
        "Source,Target,Type\n5,4,Undirected"
      })
  void anEdgeThatItsFileCallsUndirectedLinksBothWays(String file) {
    assertThat(read(file)).isEqualTo("5>4|4>5");
    assertThat(read(file, "--direction", "forward")).isEqualTo("5>4");
  }

  @Test
  void aVertexOfAnotherEdgeIsNoFooter() {
    assertThat(read("a total\ntotal 5")).isEqualTo("a>total|total>5");
    assertThat(read("4 5\n5 6\n6 x\nx 4")).isEqualTo("4>5|5>6|6>x|x>4");
  }

  @Test
  void aFooterIsNoticedFarFromTheStartAndHidesNoTitle() {
    String rows = "4,5\n".repeat(3000);
    assertThatThrownBy(() -> read(rows + "Summe,123"))
        .hasMessageContainingAll("line 3001", "--footer yes");
    assertThat(read("Source,Target\n" + rows + "Source,Target\n5,6")).endsWith("4>5|5>6");
    assertThatThrownBy(() -> read("Bus,lines\n4,5\n5,6\nTotal,2", "--footer", "yes"))
        .hasMessageContainingAll("line 1", "--skip-lines 1");
  }

  @Test
  void aNameFromAUrlMayStartWithAnEscape() {
    assertThat(read("%C3%85land\tSea\n%22Io%22\tSea")).isEqualTo("%C3%85land>Sea|%22Io%22>Sea");
  }

  static List<Arguments> ambiguousFiles() {
    return List.of(
        arguments("Bus lines\na,b\nb,c", 1, "--skip-lines 1", "a>b|b>c"),
        arguments("Bus lines\na,b\nb,c", 1, "--header no", "Bus>lines|a>b|b>c"),
        arguments("# saved\nBus lines,,\na,b,1\nb,c,1", 2, "--skip-lines 2", "a>b|b>c"),
        arguments("Top 5 links\n4 5\n5 6", 1, "--skip-lines 1", "4>5|5>6"),
        arguments("Links of the town\na b\nb c", 1, "--skip-lines 1", "a>b|b>c"),
        arguments(
            "Bus lines\nElm Road,Zoo\nZoo,Elm Road",
            1,
            "--skip-lines 1",
            "Elm Road>Zoo|Zoo>Elm Road"),
        arguments("Saved,today\n\nSource,Target\na,b", 1, "--skip-lines 2", "a>b"),
        arguments("Bus lines, 2024\na,b\nb,c", 1, "--skip-lines 1", "a>b|b>c"),
        arguments("Bus lines\na b 1\nb c 1", 1, "--skip-lines 1", "a>b|b>c"),
        arguments("Source,Target\n#jazz,a\na,b", 2, "--comments none", "#jazz>a|a>b"),
        arguments("u,v\n4,5\n5,6", 1, "--header yes", "4>5|5>6"),
        arguments("Who,Whom,Calls\na,b,3\nb,c,4", 1, "--header yes", "a>b|b>c"),
        arguments("from to\nto be", 1, "--header no", "from>to|to>be"),
        arguments("Zoo,Pier 7\nZoo,Elm", 1, "--separator comma", "Zoo>Pier 7|Zoo>Elm"),
        arguments("a,b likes\nb,c knows", 1, "--separator any", "a>b|b>c"),
        arguments("a b\nb c\nElm Road,Zoo\nc a", 3, "--separator any", "a>b|b>c|Elm>Road|c>a"),
        arguments("Source,Target\na,b\nb c", 3, "--separator any", "a>b|b>c"),
        arguments("a,b\nb,c,\"one\ntwo three\"", 2, "--separator any", "a>b|b>c|two>three\""),
        arguments("4,5\n5,6\nTotal,123", 3, "--footer yes", "4>5|5>6"),
        arguments("4,5\n5,6\nTotal,123", 3, "--footer no", "4>5|5>6|Total>123"),
        arguments("4 5\n5 6\n(2 rows)", 3, "--footer yes", "4>5|5>6"),
        arguments("4 5\n5 6\n\n2 rows selected.", 4, "--footer yes", "4>5|5>6"),
        arguments("4;5\n5;6\nSumme;11\nStand: Mai 2024", 3, "--footer yes", "4>5|5>6"),
        arguments("sep=|\n4|5\n5|6\nEnd", 4, "--footer yes", "4>5|5>6"),
        arguments("a,b,1\nb,c,2\n\"Grand Total\",,3", 3, "--footer yes", "a>b|b>c"),
        arguments("Source,Target\na,b\nTotal,1", 3, "--footer yes", "a>b"),
        arguments(
            "Elm Road,Zoo\nZoo,Elm Road\n(2 rows)", 3, "--footer yes", "Elm Road>Zoo|Zoo>Elm Road"),
        arguments("a b\nb c\nSource: the council", 3, "--footer yes", "a>b|b>c"),
        arguments("#N/A,4\n4,5", 1, "--comments '#'", "4>5"),
        arguments("4;5\n#DIV/0!;6", 2, "--comments '#'", "4>5"),
        arguments("%r1 %r2\n%r2 x", 1, "--comments '#'", "%r1>%r2|%r2>x"),
        arguments("%my graph\na b", 1, "--comments '#%'", "a>b"),
        arguments("% bip unweighted\n1 1", 1, "--direction forward", "1>1"),
        arguments(
            "%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 3",
            2, "--direction forward", "1>3"));
  }

  @ParameterizedTest
  @MethodSource("ambiguousFiles")
  void anAmbiguousLineIsNamedWithTheOptionThatResolvesIt(
      String file, int line, String option, String edges) {
    assertThatThrownBy(() -> read(file))
        .hasMessageStartingWith("edges.txt, line " + line + ":")
        .hasMessageContaining(option);
    assertThat(read(file, option.replace("'", "").split(" "))).isEqualTo(edges);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "\n%%MatrixMarket matrix array real general\n2 2\n1",
        "%%MatrixMarket matrix coordinate pattern general\n1 2\n2 1",
        "1 2\n%%MatrixMarket matrix coordinate pattern general\n2 2 1\n2 1",
        "a b\nalone",
        "1 2\n% sym unweighted\n2 3",
        "Source\tTarget\tWeight\na\t\t1"
      })
  void aFileThatCannotBeReadAsEdgesIsRefusedAtItsLine(String file) {
    assertThatThrownBy(() -> read(file)).hasMessageStartingWith("edges.txt, line 2:");
  }

  @Test
  void rowsFarFromTheStartFollowTheSameLayout() {
    String comments = "# a remark\n".repeat(3000);
    String rows = "a,b\n".repeat(3000);
    assertThat(read(comments + "Target,Source\n" + rows + "Pier 7,Zoo"))
        .isEqualTo("b>a|".repeat(3000) + "Zoo>Pier 7");
    assertThat(read(rows + "Elm Road,Zoo")).endsWith("a>b|Elm Road>Zoo");
    assertThatThrownBy(() -> read(rows + "Zoo,Pier 7"))
        .hasMessageContainingAll("line 3001", "--separator comma");
    assertThatThrownBy(() -> read(rows + "Source,Target"))
        .hasMessageContainingAll("line 3001", "--header no");
  }

  private static String read(String file, String... options) {
    return EdgeFile.read(file, options).stream()
        .map(edge -> edge.source() + ">" + edge.target())
        .collect(joining("|"));
  }
}
