package dev.bobbin.it;

import static dev.bobbin.protocol.testing.Fixtures.filesUnder;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DocsIT {
  @Test
  void everyPieceOfJavaInTheDocsIsPartOfASourceThatTheBuildCompiles() {
    String sources =
        Stream.of("examples/src/main", "examples/starter/src", "integration-tests/src/test/java")
            .flatMap(folder -> filesUnder(Bobbin.CHECKOUT.resolve(folder)).stream())
            .map(Bobbin::read)
            .map(DocsIT::withoutSpace)
            .collect(joining());
    List<String> quoted = pages().flatMap(page -> groups("(?s)```java\n(.*?)```", page)).toList();
    assertThat(quoted).isNotEmpty().allMatch(code -> sources.contains(withoutSpace(code)));
  }

  @Test
  void everyLinkLeadsToAFile() {
    assertThat(
            pages()
                .flatMap(page -> groups("]\\((?!http|#)([^)#]+)", page).map(page::resolveSibling)))
        .isNotEmpty()
        .allMatch(Files::exists);
  }

  private static Stream<Path> pages() {
    return Stream.concat(
        Stream.of("README.md", "CONTRIBUTING.md").map(Bobbin.CHECKOUT::resolve),
        filesUnder(Bobbin.CHECKOUT.resolve("docs")).stream()
            .filter(file -> file.toString().endsWith(".md")));
  }

  private static Stream<String> groups(String regex, Path page) {
    return Pattern.compile(regex).matcher(Bobbin.read(page)).results().map(match -> match.group(1));
  }

  private static String withoutSpace(String code) {
    return code.replaceAll("\\s", "");
  }
}
