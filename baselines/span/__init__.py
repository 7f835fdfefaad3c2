"""The online span-ranking model of Xu and Choi (2022), in its five variants."""
