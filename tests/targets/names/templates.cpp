// Template-heavy code, for deep chains of inlined calls and much debug information.
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <vector>

int main(int argc, char **argv)
try {
    std::map<std::string, std::vector<int>> places;
    const std::regex word("[a-z]+");
    for (int i = 0; i < argc; i++) {
        if (std::regex_match(argv[i], word))
            places[argv[i]].push_back(i);
    }
    for (auto &place : places)
        std::sort(place.second.begin(), place.second.end(), [](int a, int b) { return a > b; });
    return static_cast<int>(places.size());
} catch (...) {
    return -1;
}
